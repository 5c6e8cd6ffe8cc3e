# Gather every open task into one note, under a link to where it stands.
found = await sql("SELECT id, text FROM tasks WHERE status IN ('todo', 'doing') ORDER BY id, line")

sections = {}
for id, text in found["rows"]:
    heading = f"## [[{id.removesuffix('.md')}]]\n"
    sections[id] = sections.get(id, heading) + f"- {text}\n"

await write("Open tasks", "\n".join(sections.values()), overwrite=True)
return {"notes": len(sections)}
