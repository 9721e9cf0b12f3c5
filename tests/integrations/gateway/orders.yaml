openapi: 3.0.3
info: {title: Orders, version: "1"}
paths:
  /orders/{order}/credits/:
    parameters:
      - {$ref: "#/components/parameters/Order"}
    post:
      operationId: credit
      parameters:
        - {name: notify, in: query, schema: {type: boolean}}
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Credit"}
  /orders/{order}:
    parameters:
      - {$ref: "#/components/parameters/Order"}
    get: {operationId: get order}
    delete: {}
  /orders/search:
    get:
      operationId: search
      parameters:
        - {name: q, in: query, schema: {type: string}}
  /batch:
    post:
      operationId: batch
      requestBody:
        content:
          application/json:
            schema: {type: array}
components:
  parameters:
    Order: {name: order, in: path, required: true, schema: {type: string}}
  schemas:
    Credit:
      allOf:
        - {type: object, properties: {amount: {type: number, minimum: 0, exclusiveMinimum: true}}}
        - properties:
            note: {type: string, nullable: true}
            parent: {$ref: "#/components/schemas/Credit"}
