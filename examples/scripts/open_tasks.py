# Gather every open task into one note, under a link to where it stands.
import re

sections = []
for note in await matches("task:todo"):
    if note["id"] == "Open tasks.md":
        continue
    text = (await fetch(note["id"]))["text"]
    tasks = re.findall(r"^\s*[-*+] \[ \] (.+)", text, re.MULTILINE)
    sections.append(f"## [[{note['id'].removesuffix('.md')}]]\n" + "".join(f"- {task}\n" for task in tasks))

await write("Open tasks", "\n".join(sorted(sections)), overwrite=True)
return {"notes": len(sections)}
