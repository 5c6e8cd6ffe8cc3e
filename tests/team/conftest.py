from team_servers import postgres, s3  # noqa: F401
