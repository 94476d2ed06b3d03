from interp.cli import start

start()
