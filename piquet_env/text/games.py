"""Which game a figure is of, in a few words."""

from piquet_env.config import Config


def game_name(config: Config) -> str:
    """The pack and the rules always, and any other option that is not at its default."""
    options = config.options()
    rules = options.pop("rules", "regency")
    if isinstance(rules, dict):
        rules = f"regency ({', '.join(f'{name}={value}' for name, value in rules.items())})"
    others = [f"{name}={value}" for name, value in options.items() if name != "pack"]
    return ", ".join([f"the {config.pack} pack", f"{rules} rules", *others])
