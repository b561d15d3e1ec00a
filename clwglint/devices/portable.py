"""The limits that are assumed where no device is named."""

# Nearly every GPU gives this much, so code that stays within it needs no profile to be judged.
PORTABLE_GROUP_SIZE = 256
PORTABLE_LOCAL_MEMORY = 32 * 1024
LEAST_LOCAL_MEMORY = 1024  # what the specification guarantees, even in the embedded profile
TYPICAL_UNIT_MEMORY = 64 * 1024  # the local memory of one compute unit
