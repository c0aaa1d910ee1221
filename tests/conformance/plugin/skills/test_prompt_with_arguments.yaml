description: A prompt with two arguments.
arguments: [{ name: arg1, required: true }, { name: arg2, required: true }]
instructions: "Prompt with arguments: arg1='{{arg1}}', arg2='{{arg2}}'"
