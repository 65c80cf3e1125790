/** Entries' rows as views of their bytes, for the client and for what passes them on in another form. */
@NullMarked
package io.canalpg.internal.protocol.rows;

import org.jspecify.annotations.NullMarked;
