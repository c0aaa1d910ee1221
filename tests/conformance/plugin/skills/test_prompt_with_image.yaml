description: A prompt with an image.
content: [{ type: image, mimeType: image/png, data: iVBORw0KGgo= }]
instructions: Look at the image.
