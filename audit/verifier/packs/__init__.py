"""Period packs. The portal writes a pack's report with this code, and the verifier writes it again to compare.

So a released pack verifies only while these modules give the same bytes: any change to them is a new `VERSION`.
Nothing here may depend on the machine, which is why times are in UTC and no Unicode table is asked.
"""

VERSION = 1
PROOFS = "proofs.jsonl"
