from schema.generate import TARGET, generate
from schema.operators import generated_files

TARGET.write_text(generate(), encoding="utf-8")
for path, text in generated_files().items():
    path.write_text(text, encoding="utf-8")
