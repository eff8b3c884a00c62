from sertk.cli.main import main

main(prog_name="sertk")
