description: Correct the spelling and grammar of one file.
arguments:
  - { name: path, description: The file, required: true }
toolNames: [read_file, edit_file]
instructions: |
  Read {{path}}, and correct its spelling and grammar with edit_file. Keep the author's wording and layout.
