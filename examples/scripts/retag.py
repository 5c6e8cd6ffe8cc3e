# Rename a tag in the properties of every note. One undo reverts it all.
old, new = "todo", "inbox"
retagged = 0
for note in await matches(f"kind:note tag:{old}"):
    properties = (await fetch(note["id"]))["metadata"]["properties"]
    tags = properties.get("tags") or []
    if isinstance(tags, str):
        tags = tags.replace(",", " ").split()
    if old in tags:
        renamed = dict.fromkeys(new if tag == old else tag for tag in tags)
        await edit(note["id"], "set_property", key="tags", text=f"[{', '.join(renamed)}]")
        retagged += 1
return f"Retagged {retagged} notes."
