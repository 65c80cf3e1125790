/** Copying the rows that exist, joined exactly to the stream while it flows. */
@NullMarked
package io.canalpg.internal.pg.snapshot;

import org.jspecify.annotations.NullMarked;
