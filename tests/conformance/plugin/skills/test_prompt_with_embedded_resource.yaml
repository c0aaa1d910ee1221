description: A prompt with a resource.
arguments: [{ name: resourceUri, required: true }]
content: [{ type: resource, resource: { uri: "{{resourceUri}}", mimeType: text/plain, text: Some text. } }]
instructions: Read the resource.
