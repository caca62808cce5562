from typer import Typer

jobs_app = Typer(help="Training and eval jobs.", rich_markup_mode=None)
