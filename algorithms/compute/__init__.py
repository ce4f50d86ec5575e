"""How numeric code is compiled, threaded and measured."""
