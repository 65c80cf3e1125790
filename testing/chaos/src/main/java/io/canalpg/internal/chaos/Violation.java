package io.canalpg.internal.chaos;

/** The product has broken a promise. */
final class Violation extends RuntimeException {
    private static final long serialVersionUID = 1;

    Violation(String promise, Object evidence) {
        super(promise + ": " + evidence);
    }
}
