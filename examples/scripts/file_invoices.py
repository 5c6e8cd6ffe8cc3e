# File each invoice mail from March as a note, then commit the notes to git.
import json

filed = []
for mail in await matches('kind:message "invoice" after:2026-03-01 before:2026-04-01'):
    message = await fetch(mail["id"])
    title = f"Invoices/{mail['date'][:10]} {mail['title'].replace('/', '-')}"
    body = f"---\nsender: {json.dumps(message['metadata']['sender'])}\n---\n{message['text']}"
    try:
        filed.append((await write(title, body))["id"])
    except ValueError as error:
        print(error)  # It was filed before.

if filed:
    await commit()  # Programs see only what is saved.
    for command in (["add", "Invoices"], ["commit", "-m", "File the invoices of March"]):
        git = await cli("git", *command)
        if git["exit_code"]:
            raise RuntimeError(git["stderr"])
return filed
