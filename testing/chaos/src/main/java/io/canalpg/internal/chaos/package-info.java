/** A seeded campaign of faults against the packaged product, and the checker that judges it. */
@NullMarked
package io.canalpg.internal.chaos;

import org.jspecify.annotations.NullMarked;
