- name: openTicket
  description: Opens a ticket.
  inputSchema:
    type: object
    properties:
      title: {type: string, maxLength: 20}
      team: {type: string}
      from: {type: string}
      priority: {enum: [low, high]}
      points: {type: integer, minimum: 1}
      labels:
        type: array
        items: {type: object, properties: {name: {type: string}}, required: [name]}
    required: [title, team]
  outputSchema: {$ref: "#/$defs/Ticket", $defs: {Ticket: &ticket {
    type: object, additionalProperties: false, required: [id],
    properties: {id: {type: integer}, title: {type: string}, extra: {type: object},
      owner: {anyOf: [{type: "null"}, {type: object, additionalProperties: false, properties: {login: {type: string}}}]},
      link: {anyOf: [
        {type: object, additionalProperties: false, properties: {url: {type: string}}},
        {type: object, additionalProperties: false, properties: {path: {type: string}}}]}}}}}
- name: list_tickets
  description: Lists tickets.
  inputSchema:
    type: object
    properties: {since: {type: string}, until: {type: string}}
    dependentRequired: {until: [since]}
  outputSchema:
    type: object
    properties: {tickets: {type: array, items: *ticket}}
- name: ping
  description: Answers with text.
  inputSchema: {type: object, properties: {}}
- name: log_anything
  description: Takes any argument.
  inputSchema: {type: object, additionalProperties: {type: integer}}
- name: drop_all
  description: Is denied.
  inputSchema: {type: object, properties: {}}
