"""What a condition or a schema could cost at worst, worked out before it runs.

Both run under the write lock, in libraries that cannot be interrupted. A count of steps, unlike a timer, gives the same
answer on every machine and under any load. A step is about what it takes to copy one small value.
"""

MOST_STEPS = 2_000_000
