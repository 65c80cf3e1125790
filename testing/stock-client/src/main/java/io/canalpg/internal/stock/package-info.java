/** Internal: drives Canal's own Java client. */
@NullMarked
package io.canalpg.internal.stock;

import org.jspecify.annotations.NullMarked;
