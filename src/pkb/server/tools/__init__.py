"""The tools. Each is an ordinary function: `@operation` declares its title and effect, and its docstring describes it.

The model passes the ordinary parameters. The SDK fills the first one (unless it is `self`) and the keyword-only ones,
with the request's `Context` or with the value of a resolver. A function that is not `async` runs in a thread.

Read `context.py` first, then:

- `facade.py`: most tools, each one call of `KnowledgeBase`.
- `changes.py`: results that are cut short for the model.
- `documents.py`: progress, cancellation, resource links and pictures.
- `download.py`: a question to the user before the tool runs, with `Resolve`.
- `code.py`: questions in the middle of a call, which no resolver can foresee.
- `summaries.py`: sampling.
- `browser.py` and `page.py`: an MCP App, and the tools that its page calls.
"""
