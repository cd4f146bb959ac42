import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.*;

/**
 * Runs each line of a file as a batch through jTDS, and prints the rows and the messages. A sysmon
 * is cancelled after a second. Arguments: the URL, the password of sa, and the file.
 */
public class Query {
    public static void main(String[] arguments) throws Exception {
        Class.forName("net.sourceforge.jtds.jdbc.Driver");
        try (Connection session = DriverManager.getConnection(arguments[0], "sa", arguments[1])) {
            for (String batch : Files.readAllLines(Path.of(arguments[2]))) {
                try (Statement statement = session.createStatement()) {
                    statement.setQueryTimeout(batch.startsWith("sysmon") ? 1 : 0);
                    run(statement, batch);
                } catch (SQLException error) {
                    System.out.println("Msg " + error.getErrorCode() + ": " + error.getMessage());
                }
            }
        }
    }

    static void run(Statement statement, String batch) throws SQLException {
        boolean hasRows = statement.execute(batch);
        while (hasRows || statement.getUpdateCount() >= 0) {
            if (hasRows) {
                print(statement.getResultSet());
            }
            hasRows = statement.getMoreResults();
        }
        for (SQLWarning next = statement.getWarnings(); next != null; next = next.getNextWarning()) {
            System.out.println(next.getMessage());
        }
    }

    static void print(ResultSet rows) throws SQLException {
        while (rows.next()) {
            for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
                String value = rows.getString(column);
                System.out.print((value == null ? "NULL" : value) + "\t");
            }
            System.out.println();
        }
    }
}
