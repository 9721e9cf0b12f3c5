"""An agent that knows nothing of agentpause: `refund.py CHARGE CENTS`. It asks again while the call is held."""

import os
import sys
import time

import stripe

client = stripe.StripeClient(os.environ["STRIPE_API_KEY"], base_addresses={"api": os.environ["STRIPE_API_BASE"]})

while True:
    try:
        refund = client.v1.refunds.create({"charge": sys.argv[1], "amount": int(sys.argv[2])})
        break
    except stripe.StripeError as error:
        print(error.user_message, flush=True)
        if error.http_status != 428:
            sys.exit(1)
        time.sleep(1)
print(f"Refunded {refund.amount} cents")
