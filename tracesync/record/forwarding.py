def forwarded(command: list[str], variables: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    return command, variables
