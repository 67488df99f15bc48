# A synthetic example: the service and its cases are made up. Start it with `python server.py`.
project: ticket-service
dataset: cases.jsonl
system:
  name: ticket-service
  version: "1" # change it whenever the service changes, or its earlier answers are reused
  http:
    url: http://127.0.0.1:8765/route
    output_path: result
    usage: {input_tokens: usage.input_tokens}
    # headers: {Authorization: "Bearer ${SERVICE_TOKEN}"}
evaluators:
  - {type: exact_match, criterion: right_queue, field: queue}
  - type: json_schema
    criterion: well_formed
    schema:
      type: object
      required: [queue]
      properties:
        queue: {enum: [billing, delivery, account, general]}
metrics:
  - {id: slow_tail, type: quantile, source: latency_ms, quantile: 0.9}
slices: [metadata.channel]
