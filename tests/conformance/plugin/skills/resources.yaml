description: A skill that embeds a text, an image and a template.
arguments: [{ name: id }]
content:
  - { type: resource, resource: { uri: "test://static-text", mimeType: text/plain, text: Some text. } }
  - { type: resource, resource: { uri: "test://static-binary", mimeType: image/png, blob: iVBORw0KGgo= } }
  - { type: resource, resource: { uri: "test://template/{{id}}/data", mimeType: text/plain, text: "Data for {{id}}" } }
instructions: Read the resources.
