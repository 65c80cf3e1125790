/** Internal: framing, login, positions and the other values that cross module boundaries. */
@NullMarked
package io.canalpg.internal.protocol;

import org.jspecify.annotations.NullMarked;
