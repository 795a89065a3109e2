"""The values of the `throttling` column, in the timing suites' conditions and in energy windows."""

THROTTLED = "yes"
NOT_THROTTLED = "none seen"
NOT_CHECKED = "not checked"
