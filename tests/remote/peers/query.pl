# Runs each line of a file as a batch through DBD::Sybase, and prints the rows and the messages.
# Arguments: the server's name in freetds.conf, the password of sa, and the file.
use strict;
use warnings;
use DBI;

my ($server, $password, $file) = @ARGV;

sub print_message {
    my ($number, $severity, $state, $line, $origin, $procedure, $text) = @_;
    print "Msg $number: $text\n";
    return 0;
}

my %options = (PrintError => 0, syb_err_handler => \&print_message);
my $session = DBI->connect("dbi:Sybase:server=$server", "sa", $password, \%options)
    or die $DBI::errstr;

open my $batches, "<", $file or die $!;
while (my $batch = <$batches>) {
    my $statement = $session->prepare($batch) or die $session->errstr;
    $statement->execute or next;
    do {
        while (my $row = $statement->fetchrow_arrayref) {
            print join("\t", map { $_ // "NULL" } @$row), "\n";
        }
    } while ($statement->{syb_more_results});
}
$session->disconnect;
