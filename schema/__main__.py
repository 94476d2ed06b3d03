from schema.generate import TARGET, generate

TARGET.write_text(generate(), encoding="utf-8")
