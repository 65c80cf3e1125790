/** Internal: reads the committed changes of one database. {@link io.canalpg.internal.pg.PgSource} is the way in. */
@NullMarked
package io.canalpg.internal.pg;

import org.jspecify.annotations.NullMarked;
