- name: stock_level
  description: How many of a part are on the shelf.
  inputSchema:
    type: object
    properties:
      part: { type: string }
    required: [part]
  outputSchema:
    title: Level
    type: object
    properties:
      count: { type: integer }
      shelf: { type: string, description: Where they are kept. }
    required: [count]
