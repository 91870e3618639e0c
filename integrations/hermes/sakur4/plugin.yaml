name: sakur4
description: Compacts without a model, keeps pins in the prompt, and recalls what left it.
provides_hooks:
  - pre_llm_call
  - post_llm_call
