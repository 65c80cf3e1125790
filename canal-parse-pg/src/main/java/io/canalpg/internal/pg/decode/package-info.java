/** Internal: plugin messages turned into events. No I/O, and no question to the catalog. */
@NullMarked
package io.canalpg.internal.pg.decode;

import org.jspecify.annotations.NullMarked;
