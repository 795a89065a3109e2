/* Linked with --wrap=getauxval, this makes an ARM CPU appear to have no optional features. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses the name
unsigned long __wrap_getauxval(unsigned long type) {
    (void)type;
    return 0;
}
