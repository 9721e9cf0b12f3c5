# Stripe's refunds. Amounts are in the currency's smallest unit, and a refund with none is of the whole charge.
body: form
lists: indexed
idempotency: {header: Idempotency-Key, hours: 24}
headers:
  args: [Stripe-Account, Stripe-Context]
  forward: [Stripe-Version]
routes:
  refund:
    route: POST /v1/refunds
    args:
      amount: integer
      charge: string
      currency: string
      customer: string
      expand: array
      instructions_email: string
      metadata: &metadata {type: [object, string]}
      origin: string
      payment_intent: string
      reason: string
      refund_application_fee: boolean
      reverse_transfer: boolean
  update_refund:
    route: POST /v1/refunds/{refund}
    args: {expand: array, metadata: *metadata}
  cancel_refund:
    route: POST /v1/refunds/{refund}/cancel
    args: {expand: array}
  get_refund:
    route: GET /v1/refunds/{refund}
    args: {expand: array}
  list_refunds:
    route: GET /v1/refunds
    args:
      charge: string
      created: {type: [integer, object], additionalProperties: {type: integer}}
      ending_before: string
      expand: array
      limit: integer
      payment_intent: string
      starting_after: string
