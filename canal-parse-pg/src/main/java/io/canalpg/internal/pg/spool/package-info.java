/** Internal: transactions that arrive before their commit wait here for it. */
@NullMarked
package io.canalpg.internal.pg.spool;

import org.jspecify.annotations.NullMarked;
