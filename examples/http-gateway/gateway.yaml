port: 8100
agents:
  stripe-bot: ${STRIPE_BOT_TOKEN}
upstreams:
  stripe:
    api: https://api.stripe.com
    mapping: stripe
    headers:
      Authorization: Bearer ${STRIPE_KEY}
    agents: [stripe-bot]
