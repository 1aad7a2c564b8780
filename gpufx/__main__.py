from gpufx.cli import main

main(prog_name="gpufx")
