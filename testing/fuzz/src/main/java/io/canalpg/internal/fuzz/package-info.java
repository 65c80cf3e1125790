/** Gives arbitrary bytes to each parser that is ours. */
@NullMarked
package io.canalpg.internal.fuzz;

import org.jspecify.annotations.NullMarked;
