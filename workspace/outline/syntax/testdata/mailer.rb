# frozen_string_literal: true
module Post
  # How often to try.
  RETRIES = 3

  FOOTER = <<~TEXT
    Sent by Post.
    # not a comment
  TEXT

  # Sends letters.
  class Mailer < Base
    # Makes one from the environment.
    def self.from_env
      new(ENV["SMTP"])
    end

    attr_reader :host

    # Sends one letter.
    sig { params(letter: Letter).void }
    def deliver!(letter, retries: RETRIES)
      transport.send(letter)
    rescue Timeout::Error
      retry
    end

    def host=(value); @host = value; end

    def ready? = !host.nil?

    class << self
      def default
        @default ||= from_env
      end
    end

    private def transport
      Smtp.new(host)
    end
  end
end

=begin
Raised when a letter comes back.
=end
class Post::Bounce < StandardError; end

def main
end
