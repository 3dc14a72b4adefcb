from governance.admin import audit, jobs, users

__all__ = ["audit", "jobs", "users"]
