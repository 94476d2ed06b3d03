from schema.files import ROOT, stale_files

for name, text in stale_files().items():
    (ROOT / name).write_text(text, encoding="utf-8")
    print(f"updated {name}")
