"""A result may borrow files from another's bundle."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("bundles", sa.Column("holders", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("results", sa.Column("borrowed", sa.JSON(), nullable=False, server_default="{}"))
