import logging


def configure_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for package in ("service", "store", "workers"):
        logging.getLogger(package).setLevel(logging.INFO)
