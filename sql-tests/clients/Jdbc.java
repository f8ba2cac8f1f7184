import java.nio.file.*;
import java.sql.*;
import java.util.*;
import java.util.concurrent.*;

/**
 * `check URL USER PASSWORD` prints what the driver makes of a server. `fetch ... QUERY` times a result, and
 * `rate ... FILE CLIENTS SECONDS` many small ones.
 */
public class Jdbc {
  public static void main(String[] arguments) throws Exception {
    Class.forName("org.apache.hive.jdbc.HiveDriver");
    try (Connection connection = DriverManager.getConnection(arguments[1], arguments[2], arguments[3])) {
      if (arguments[0].equals("check")) {
        check(connection, arguments[4]);
      } else if (arguments[0].equals("rate")) {
        rate(arguments);
      } else {
        fetch(connection, arguments[4]);
      }
    }
  }

  static void check(Connection connection, String endless) throws Exception {
    Statement statement = connection.createStatement();
    statement.execute("DROP TABLE IF EXISTS t");
    statement.execute("CREATE TABLE t (n INT, f FLOAT, d DECIMAL(5,2), s VARCHAR(9), ts TIMESTAMP, "
        + "a ARRAY<INT>, PRIMARY KEY (n) DISABLE)");
    PreparedStatement insert = connection.prepareStatement("INSERT INTO t SELECT ?, 0.1, 1.5, ?, ?, array(1)");
    insert.setInt(1, 7);
    insert.setString(2, "it's");
    insert.setTimestamp(3, Timestamp.valueOf("2024-01-31 10:00:00.25"));
    insert.execute();
    print(statement.executeQuery("SELECT * FROM t"), 1, 6);
    DatabaseMetaData catalog = connection.getMetaData();
    System.out.println(catalog.getDatabaseProductName() + " " + catalog.getDatabaseMajorVersion());
    print(catalog.getTables(null, "default", "%", new String[] {"TABLE"}), 2, 4);
    print(catalog.getColumns(null, "default", "t", "d"), 4, 7);
    print(catalog.getPrimaryKeys(null, "default", "t"), 4, 5);
    System.out.println(connection.getSchema() + " " + connection.isValid(5));
    fail(statement, "SELECT * FROM absent");
    statement.setQueryTimeout(1);
    fail(statement, endless);
    Statement cancelled = connection.createStatement();
    new Thread(() -> {
      try {
        Thread.sleep(1500);
        cancelled.cancel();
      } catch (Exception failure) {
        throw new IllegalStateException(failure);
      }
    }).start();
    fail(cancelled, endless);
  }

  static void fail(Statement statement, String text) {
    try {
      statement.execute(text);
    } catch (SQLException failure) {
      System.out.println(failure instanceof SQLTimeoutException ? "timeout" : failure.getSQLState());
    }
  }

  static void print(ResultSet rows, int first, int last) throws SQLException {
    while (rows.next()) {
      for (int column = first; column <= last; column++) {
        System.out.print(rows.getObject(column) + (column == last ? "\n" : "|"));
      }
    }
  }

  /** Prints the queries answered in a second, after as long a warm-up. A line is a query, a tab and its values. */
  static void rate(String[] arguments) throws Exception {
    List<String> lines = Files.readAllLines(Paths.get(arguments[4]));
    int clients = Integer.parseInt(arguments[5]);
    double seconds = Double.parseDouble(arguments[6]);
    long start = System.nanoTime() + (long) (seconds * 1e9), end = start + (long) (seconds * 1e9);
    Callable<Integer> client = () -> {
      int count = 0;
      try (Connection own = DriverManager.getConnection(arguments[1], arguments[2], arguments[3])) {
        for (long now = 0; now < end; count += now >= start && now < end ? 1 : 0) {
          String[] line = lines.get(ThreadLocalRandom.current().nextInt(lines.size())).split("\t");
          if (!values(own, line[0]).equals(line[1])) {
            throw new IllegalStateException("a wrong answer to " + line[0]);
          }
          now = System.nanoTime();
        }
      }
      return count;
    };
    ExecutorService threads = Executors.newFixedThreadPool(clients);
    List<Future<Integer>> counts = threads.invokeAll(Collections.nCopies(clients, client));
    threads.shutdown();
    double all = 0;
    for (Future<Integer> count : counts) {
      all += count.get();
    }
    System.out.println(all / seconds);
  }

  static String values(Connection connection, String query) throws SQLException {
    StringJoiner values = new StringJoiner(" ");
    try (Statement statement = connection.createStatement(); ResultSet rows = statement.executeQuery(query)) {
      for (int columns = rows.getMetaData().getColumnCount(); rows.next(); ) {
        for (int column = 1; column <= columns; column++) {
          values.add(rows.getString(column));
        }
      }
    }
    return values.toString();
  }

  /** Prints the seconds, the rows, and a checksum of all values. */
  static void fetch(Connection connection, String query) throws SQLException {
    long began = System.nanoTime(), count = 0, sum = 0;
    ResultSet rows = connection.createStatement().executeQuery(query);
    for (int columns = rows.getMetaData().getColumnCount(); rows.next(); count++) {
      for (int column = 1; column <= columns; column++) {
        sum += Objects.hashCode(rows.getObject(column));
      }
    }
    System.out.println((System.nanoTime() - began) / 1e9 + " " + count + " " + sum);
  }
}
