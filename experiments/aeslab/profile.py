"""The public names for reading profiles."""

from aeslab.run.profile import built_in_profiles, load_profile, profile_from_json, profile_to_json

__all__ = ["built_in_profiles", "load_profile", "profile_from_json", "profile_to_json"]
