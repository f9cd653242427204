def has_answer(outputs: object) -> bool:
    return bool(str(outputs or "").strip())
