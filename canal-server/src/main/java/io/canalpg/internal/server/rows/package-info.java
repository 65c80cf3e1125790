/** Entries' rows as views of their bytes, for what passes them on in another form. */
@NullMarked
package io.canalpg.internal.server.rows;

import org.jspecify.annotations.NullMarked;
