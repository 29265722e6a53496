"""The robots that the bridge can drive."""

# Each `robot` value, and its subclass of `driver.Driver` as pkgutil.resolve_name takes it.
DRIVERS = {
    "pioneer": "affect_teleop.robots.pioneer:PioneerDriver",
    "arduino": "affect_teleop.robots.arduino:ArduinoDriver",
}
